export default { cacheDir: ".cache", test: { include: ["vitest/*.test.*"] } };
