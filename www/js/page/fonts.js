// Where the site's fonts are. They have names that no other page will use.

export const FONTS = {
  "stepfold Inter": new URL("../styles/inter-latin-wght-normal.woff2", import.meta.url),
  "stepfold JetBrains Mono": new URL("../styles/jetbrains-mono-latin-wght-normal.woff2", import.meta.url),
};
