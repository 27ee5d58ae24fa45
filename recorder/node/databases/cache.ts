const MAX_ENTRIES = 512;
const LONGEST_KEY = 20_000;

/** A bounded memory of answers, by a text such as a statement. */
export class Cache<T> {
  readonly #answers = new Map<string, T>();

  get(key: string, compute: () => T): T {
    if (this.#answers.has(key)) return this.#answers.get(key) as T;
    const answer = compute();
    if (this.#answers.size >= MAX_ENTRIES) this.clear();
    if (key.length <= LONGEST_KEY) this.#answers.set(key, answer);
    return answer;
  }

  clear(): void {
    this.#answers.clear();
  }
}

export function cached<T>(compute: (key: string) => T): (key: string) => T {
  const cache = new Cache<T>();
  return (key) => cache.get(key, () => compute(key));
}
