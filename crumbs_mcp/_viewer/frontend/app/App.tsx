import "./app.css";

import type { FunctionComponent } from "preact";

import { evidence } from "../api/evidence";
import { ErrorBoundary } from "../components/Problem";
import { type Params, type Route, route } from "../lib/route";
import { BundlePage } from "../pages/bundle/BundlePage";
import { CodingRunsPage } from "../pages/coding-runs/CodingRunsPage";
import { DriftPage } from "../pages/drift/DriftPage";
import { ExportedLibraryPage, LibraryPage } from "../pages/library/LibraryPage";
import { MapPage } from "../pages/map/MapPage";
import { SearchPage } from "../pages/search/SearchPage";
import { TopBar } from "./TopBar";

type Pages = Record<string, FunctionComponent<{ params: Params }>>;

const SERVED_PAGES: Pages = {
  library: LibraryPage,
  bundle: BundlePage,
  search: SearchPage,
  map: MapPage,
  agents: CodingRunsPage,
  drift: DriftPage,
};
const EXPORTED_PAGES: Pages = { library: ExportedLibraryPage, bundle: BundlePage };
const PAGES = evidence ? EXPORTED_PAGES : SERVED_PAGES;

const onlyBundle = evidence?.chosen.length === 1 ? evidence.chosen[0] : undefined;
const HOME: Route = onlyBundle ? { page: "bundle", params: { id: onlyBundle.id } } : { page: "library", params: {} };

export function App() {
  const current = Object.hasOwn(PAGES, route.value.page) ? route.value : HOME;
  const CurrentPage = PAGES[current.page];

  return (
    <>
      <TopBar current={current} home={HOME} />
      <main>
        <ErrorBoundary resetOn={current}>{CurrentPage && <CurrentPage params={current.params} />}</ErrorBoundary>
      </main>
    </>
  );
}
