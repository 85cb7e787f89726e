import react from "@vitejs/plugin-react";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { defineConfig } from "vite";

const gateway = process.env.FALCON_ADMIN_URL;

/** So that the gateway compresses nothing while a user waits. */
const gzipAssets = {
  name: "gzip-assets",
  writeBundle({ dir }, bundle) {
    for (const { fileName, code, source } of Object.values(bundle)) {
      if (fileName.startsWith("assets/"))
        writeFileSync(join(dir, `${fileName}.gz`), gzipSync(code ?? source, { level: 9 }));
    }
  },
};

export default defineConfig({
  plugins: [react(), gzipAssets],
  server: { proxy: gateway ? { "/falcon.admin.v1.": gateway, "/oauth/": gateway } : {} },
  build: {
    // The libraries change less often than the pages, and stay cached across releases.
    rolldownOptions: {
      output: { codeSplitting: { groups: [{ name: "libraries", test: /node_modules/, tags: ["$initial"] }] } },
    },
    chunkSizeWarningLimit: 700,
  },
  test: {
    projects: [
      { test: { name: "unit", include: ["src/**/*.test.js"], env: { TZ: "UTC" } } },
      {
        test: {
          name: "browser",
          include: ["e2e/*.test.js"],
          testTimeout: 120_000,
          hookTimeout: 120_000,
          expect: { poll: { timeout: 60_000 } },
        },
      },
    ],
  },
});
