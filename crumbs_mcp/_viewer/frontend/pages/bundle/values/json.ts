// An event's data is whatever a program sent, so no field can be trusted to have its documented type.

export type Mapping = Record<string, unknown>;

export function isText(value: unknown): value is string {
  return typeof value === "string";
}

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function mappings(value: unknown): Mapping[] {
  return Array.isArray(value) ? value.filter(isMapping) : [];
}

/** Any value as one string, for a place that expects text. A missing value gives the empty string. */
export function asText(value: unknown): string {
  if (value === undefined || value === null) return "";
  return isText(value) ? value : JSON.stringify(value);
}
