// Before Node 24, `AsyncLocalStorage` puts enumerable symbols on each promise, which a matcher or a snapshot then sees.

import { guarded } from "../core/guard";
import { current, enter } from "../core/spans";

let added: symbol[] | undefined;

/**
 * Makes the symbols that the recorder causes non-enumerable on the promises of one context. That costs about a
 * microsecond a promise, so it is only for tests.
 */
export const hidePromiseSymbols = guarded((global: { Promise?: PromiseConstructor }): void => {
  for (const key of (added ??= findAdded())) {
    Reflect.defineProperty(global.Promise?.prototype ?? {}, key, {
      set(this: object, value: unknown) {
        Reflect.defineProperty(this, key, { value, writable: true, configurable: true });
      },
      configurable: true,
    });
  }
});

function findAdded(): symbol[] {
  const symbols = () => Object.getOwnPropertySymbols(Promise.resolve());
  const before = symbols();
  enter(current());
  return symbols().filter((key) => !before.includes(key));
}
