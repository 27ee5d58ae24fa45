// The SDKs of language models.

export const integrations: (() => void)[] = [];
