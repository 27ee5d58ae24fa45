// What the page gives to map-layout.js, and what it gets back.

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

export interface Plan {
  boxes: (Size & { id: string })[];
  lines: { id: string; caller: string; callee: string }[];
}

export interface Layout extends Size {
  boxes: Map<string, Box>;
  /** The SVG path of each. */
  lines: Map<string, string>;
}

export type Arrange = (plan: Plan) => Layout;
