// Test runners.

export const integrations: (() => void)[] = [];
