// A client for one model. `prisma generate` would write one, but its package downloads an engine as it is installed.
import { cpSync, writeFileSync } from "node:fs";

// With an `output` folder, the generator copies the runtime and the schema into the project.
cpSync("node_modules/@prisma/client/runtime/client.mjs", "client/runtime/client.mjs");
writeFileSync("client/schema.prisma", "");
const { getPrismaClient } = await import("./client/runtime/client.mjs");

export function prismaClient(adapter, provider) {
  const compiler = `@prisma/client/runtime/query_compiler_fast_bg.${provider}`;
  const fields = Object.entries({ id: "Int", name: "String", stock: "Int" });
  const Client = getPrismaClient({
    previewFeatures: [],
    activeProvider: provider,
    inlineSchema: `
      datasource db {
        provider = "${provider}"
      }
      model Item {
        id    Int    @id @default(autoincrement())
        name  String @unique
        stock Int
      }`,
    runtimeDataModel: {
      models: { Item: { fields: fields.map(([name, type]) => ({ name, type, kind: "scalar" })), dbName: null } },
      enums: {},
      types: {},
    },
    parameterizationSchema: { strings: [], graph: "AAAA" },
    compilerWasm: {
      getRuntime: () => import(`${compiler}.mjs`),
      async getQueryCompilerWasmModule() {
        const { wasm } = await import(`${compiler}.wasm-base64.mjs`);
        return new WebAssembly.Module(Buffer.from(wasm, "base64"));
      },
      importName: "./query_compiler_fast_bg.js",
    },
  });
  return new Client({ adapter });
}
