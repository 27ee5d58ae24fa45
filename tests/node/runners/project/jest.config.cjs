module.exports = {
  roots: ["jest", "src"],
  cacheDirectory: "<rootDir>/.cache",
  transform: { "\\.ts$": ["ts-jest", { tsconfig: { isolatedModules: true, target: "es2016", module: "commonjs" } }] },
};
