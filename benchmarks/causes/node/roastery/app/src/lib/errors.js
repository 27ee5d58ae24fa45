export class HttpError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function found(row, what) {
  if (!row) throw new HttpError(404, `No such ${what}`);
  return row;
}
