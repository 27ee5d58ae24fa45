// Before Node 24, `AsyncLocalStorage` puts enumerable symbols on each promise, which a matcher or a snapshot then sees.

import { current, enter } from "../core/spans";

/** Makes the symbols that the recorder causes non-enumerable. That costs a microsecond a promise, so it is for tests. */
export function hidePromiseSymbols(): void {
  const symbols = () => Object.getOwnPropertySymbols(Promise.resolve());
  const before = symbols();
  enter(current());
  for (const key of symbols().filter((each) => !before.includes(each))) {
    Reflect.defineProperty(Promise.prototype, key, {
      set(this: object, value: unknown) {
        Reflect.defineProperty(this, key, { value, writable: true, configurable: true });
      },
      configurable: true,
    });
  }
}
