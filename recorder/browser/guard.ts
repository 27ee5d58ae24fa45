// The ways into the page. Nothing that goes wrong in this script may reach the page's own code.

// Taken before this script or the page can replace them.
export const nativeFetch = globalThis.fetch;
const nativeSetTimeout = globalThis.setTimeout;

/** Runs `work`, and returns undefined if it throws. */
export function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function safely<Args extends unknown[], Result>(work: (...args: Args) => Result) {
  return (...args: Args) => attempt(() => work(...args));
}

export function later(work: () => unknown, delayMs: number): void {
  nativeSetTimeout(safely(work), delayMs);
}

/** Listens in the capturing phase, and so before the page does. */
export function listen<Type extends keyof WindowEventMap>(type: Type, listener: (event: WindowEventMap[Type]) => void) {
  addEventListener(type, safely(listener), true);
}

type Interceptor = (proceed: (args: unknown[]) => unknown, args: unknown[], self: unknown) => unknown;

/** Replaces a method with a proxy, which keeps its name, length and properties. `around` must guard its own work. */
export function intercept(owner: object, method: string, around: Interceptor): void {
  attempt(() => {
    const original = Reflect.get(owner, method) as (...args: unknown[]) => unknown;
    const proxy = new Proxy(original, {
      apply: (_, self: unknown, args: unknown[]) => around((given) => Reflect.apply(original, self, given), args, self),
    });
    Reflect.set(owner, method, proxy);
  });
}

/** This also works for a form that has a field named `matches`, and for a target that is no element. */
export function matches(target: EventTarget | undefined, selector: string): boolean {
  return attempt(() => Element.prototype.matches.call(target, selector)) ?? false;
}
