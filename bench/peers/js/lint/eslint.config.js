import js from "@eslint/js";

export default [
  js.configs.recommended,
  // tsc reports undefined names, and knows Node's own.
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
];
