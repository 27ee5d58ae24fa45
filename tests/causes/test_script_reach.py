"""The JavaScript that a run may have reached, from its known lines."""

from crumbs_mcp._debugging.commits.script_reach import ScriptReach

FILES = {
    "api/routes.js": """const orders = require("./orders");
const { audit: log } = require("./audit.js");
const router = Router();
router.use(log);
router.get(
  "/orders",
  orders.list,
);
router.delete("/orders/:id", orders.remove);
""",
    "api/audit.js": "exports.audit = () => {};\nexports.report = () => {};\n",
    "api/orders/index.ts": """import Store from "@/store";
import {
  type Page,
  size,
} from "../config";
const QUERY = `
select * from "orders"
`;
export async function list() {
  return new Store().all(QUERY, size);
}
export function remove() {}
""",
    "api/config.ts": "export const size = process.env.SIZE;\nexport const colour = process.env.COLOUR;\n",
    "src/store.ts": "@Injectable({\n  scope: 1,\n})\nexport default class Store {}\nexport const other = 1;\n",
}


def test_names_are_followed_through_imports_and_middleware_but_not_into_other_routes():
    reach = ScriptReach([("api/routes.js", 5)], lambda path: FILES.get(path, ""), lambda: list(FILES))
    assert {path: set(names) for path, names in reach.reached.items()} == {
        "api/routes.js": {'router.get("/orders")', "router", "router.use(log);"},
        "api/audit.js": {"audit"},
        "api/orders/index.ts": {"list", "QUERY"},
        "api/config.ts": {"size"},
        "src/store.ts": {"default"},
    }
    assert reach.reached["api/orders/index.ts"]["QUERY"].lines == {6, 7, 8}
    assert reach.reached["src/store.ts"]["default"].lines == {1, 2, 3, 4}
    assert reach.names("SIZE") and not reach.names("COLOUR")
