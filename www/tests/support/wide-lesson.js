// A lesson whose numbers are as awkward to set as any.

export const WIDE_LESSON = `---
stepfold-lesson: 1
---
# Wide

\`\`\`let
long: [${Array(12).fill("-3.4028235e38")}]
rows: [[16777216, -1e-7, -inf, 0.33333334, 123456.79, -0.001], [1, 2, 3, 4, 5, 6]]
twelve: [${Array.from({ length: 12 }, (_, at) => 1000 + at)}]
signs: [${Array(40).fill("-inf, -1e-7")}]
\`\`\`

They are {{long}} and {{signs}}.

\`\`\`predict
ask: What is the least of \`rows\`?
answer: min(rows)
show: long, rows, twelve, signs
\`\`\`
`;
