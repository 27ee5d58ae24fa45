// Test runners have no hook that works without a change to their configuration, but they keep their state in plain objects.

import { attempt } from "../core/guard";

/** Calls `listener` after each assignment to a property. A property that is absent stays hidden until it is set. */
export function onSet<Owner extends object, Key extends keyof Owner>(
  owner: Owner,
  key: Key,
  listener: (value: Owner[Key]) => void,
): void {
  let value = owner[key];
  const set = (given: Owner[Key]) => {
    value = given;
    Reflect.defineProperty(owner, key, { enumerable: true });
    attempt(() => listener(given));
  };
  Reflect.defineProperty(owner, key, { get: () => value, set, enumerable: key in owner, configurable: true });
}

/** Calls `listener` before each read of a property. */
export function onGet<Owner extends object>(owner: Owner, key: keyof Owner, listener: () => void): void {
  let value = owner[key];
  const get = () => {
    attempt(listener);
    return value;
  };
  const set = (given: typeof value) => (value = given);
  Reflect.defineProperty(owner, key, { get, set, enumerable: true, configurable: true });
}
