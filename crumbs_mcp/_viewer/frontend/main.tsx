import "./app/base.css";
import "./components/components.css";

import { render } from "preact";

import { App } from "./app/App";
import { restoreTheme } from "./app/theme";
import { showControlCharacters } from "./lib/controlCharacters";

showControlCharacters();
restoreTheme();
render(<App />, document.body.appendChild(document.createElement("div")));
