import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const only = (files, configs) => configs.map((config) => ({ ...config, files }));

export default [
  { ignores: ["clients/js/dist/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["clients/js/**/*.{ts,mts,mjs}"], rules: { "max-len": ["error", 120] } },
  ...only(["clients/js/test/**/*.mts"], typescript.configs.strict),
  ...only(["clients/js/src/**/*.ts"], typescript.configs.strictTypeChecked),
  { files: ["clients/js/src/**/*.ts"], languageOptions: { parserOptions: { projectService: true } } },
];
