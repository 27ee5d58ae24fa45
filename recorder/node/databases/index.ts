// Database and cache clients.

export const integrations: (() => void)[] = [];
