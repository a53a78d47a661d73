// Colours. They only decorate: the engine alone decides what a text means.
import { HighlightStyle, StreamLanguage, indentService, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { tags } from "@lezer/highlight";

/** @typedef {"python" | "tensor" | "go" | "rules" | "lesson"} Syntax */
/** @typedef {[RegExp, string | null][]} Tokens Tried in order. */

/** @type {Tokens} */
const COMMON = [
  [/^\/\/.*/, "comment"],
  [/^"(?:[^"\\]|\\.)*"?/, "string"],
  [/^-?(?:0x[\da-f_]+|\d[\d_]*\.?\d*(?:e[-+]?\d+)?)/i, "number"],
  [/^(?:true|false|nil|inf|nan|NaN)\b/, "number"],
  [/^\w+/, null],
];

/** @type {Record<Syntax, Tokens>} */
const TOKENS = {
  python: [
    [/^#.*/, "comment"],
    [/^[rbf]{0,2}(?:"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*')/i, "string"],
    [/^(?:and|as|assert|break|class|continue|def|del|elif|else|for|from|if|import|in|is|lambda|not|or|pass|return|while|with)\b|^>>>/, "keyword"],
    [/^(?:True|False|None|-?(?:np|torch|math)\.(?:inf|nan))\b|^(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/, "number"],
    [/^\w+(?=\()/, "macroName"],
    [/^\w+/, null],
  ],
  tensor: [
    [/^(?:func\.func|func\.return|module|return|private|public|attributes|dense|array|loc)\b/, "keyword"],
    [/^"?[a-z_]+\.[A-Za-z_][\w.]*"?/, "macroName"],
    [/^[%@^][\w.$#-]+/, "variableName"],
    [/^(?:tensor|tuple)<(?:[^<>]|<[^<>]*>)*>/, "typeName"],
    [/^(?:[su]?i|b?f)\d+\b/, "typeName"],
    [/^[A-Za-z_]\w*(?=\()/, "macroName"],
    ...COMMON,
  ],
  go: [
    [/^(?:func|return|var|if|else|name|Ret|If|Plain|Exit)\b/, "keyword"],
    [/^[vb]\d+\b/, "variableName"],
    [/^<[\w*.,[\]]+>|^(?:u?int\d*|uintptr|float\d+|bool|byte)\b/, "typeName"],
    [/^\([+-]?[\d?]+\)(?= +(?:v\d|[A-Z]))/, "comment"],
    [/^[A-Z]\w*/, "macroName"],
    ...COMMON,
  ],
  rules: [
    [/^#.*/, "comment"],
    // Only a rule written as arithmetic has `//` before a short name or a number.
    [/^\/\/(?= ?(?:\d|\(|[a-z] ?(?:[^\w ]|$|if |for )))/, null],
    [/^(?:=>|&&|\|\||\.\.\.|___|(?:for|if|and|or|not)\b)/, "keyword"],
    [/^(?:tf|tfl|onnx|[cm]hlo|stablehlo|func|arith)\.\w+|^[A-Z]\w*/, "macroName"],
    [/^<[\w*.,()]+>/, "typeName"],
    ...COMMON.slice(0, -1),
    [/^\w+(?=\()/, null],
    [/^\w+/, "variableName"],
  ],
  lesson: [
    [/^(?:```\w*|---$|#+ .*)/, "keyword"],
    [/^\{\{.*?\}\}/, "macroName"],
    [/^`[^`]+`/, "string"],
    [/^(?:(?:vary|given|size|most) )?[a-z][\w-]*(?: in [A-Z][\w, ]+)?:(?= |$)/, "variableName"],
    [/^\w+(?: \w+)*:?/, null],
  ],
};

const COLOURS = HighlightStyle.define([
  { tag: tags.comment, class: "sf-token-comment" },
  { tag: tags.keyword, class: "sf-token-keyword" },
  { tag: tags.macroName, class: "sf-token-op" },
  { tag: tags.number, class: "sf-token-literal sf-token-number" },
  { tag: tags.string, class: "sf-token-literal" },
  { tag: tags.typeName, class: "sf-token-type" },
  { tag: tags.variableName, class: "sf-token-value" },
]);

/** A new line keeps the indentation of the one above, and adds to it after a colon. */
const PYTHON_INDENTATION = [
  indentUnit.of("    "),
  indentService.of((context, at) => {
    const { text, from } = context.lineAt(at, -1);
    return /:\s*(#.*)?$/.test(text) && !/^\s*#/.test(text) ? context.lineIndent(from, -1) + context.unit : null;
  }),
];

/** @param {Syntax} syntax */
export function colours(syntax) {
  const language = StreamLanguage.define({
    languageData: { commentTokens: { line: syntax === "python" ? "#" : "//" } },
    startState: () => ({ openQuotes: "" }),
    token(stream, state) {
      if (syntax === "python" && !state.openQuotes && stream.match(/^(?:"""|''')/)) state.openQuotes = stream.current();
      if (state.openQuotes) {
        if (stream.match(new RegExp(`^.*?${state.openQuotes}`))) state.openQuotes = "";
        else stream.skipToEnd();
        return "string";
      }
      const found = TOKENS[syntax].find(([pattern]) => stream.match(pattern));
      if (!found) stream.next();
      return found?.[1] ?? null;
    },
  });
  return [language, syntaxHighlighting(COLOURS), syntax === "python" ? PYTHON_INDENTATION : []];
}
