import "./app/base.css";
import "./components/components.css";

import { render } from "preact";

import { evidence } from "./api/evidence";
import { followStore } from "./api/live";
import { App } from "./app/App";
import { restoreTheme } from "./app/theme";
import { showControlCharacters } from "./lib/controlCharacters";

showControlCharacters();
restoreTheme();
if (!evidence) void followStore();
render(<App />, document.body.appendChild(document.createElement("div")));
