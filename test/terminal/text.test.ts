import { expect, test } from 'vitest';
import { answerFrom } from '../../src/clients/cli/typed-answer.ts';
import { withShortHeaders } from '../../src/clients/terminal/event-rows.ts';
import { MarkdownStream } from '../../src/clients/terminal/markdown-stream.ts';
import { Theme } from '../../src/clients/terminal/theme.ts';

function rendered(text) {
  const markdown = new MarkdownStream({ theme: new Theme({ NO_COLOR: '1' }, false), width: 80 });
  return [...markdown.push(text), ...markdown.end()].join('\n');
}

test('long lines that are nearly a code fence do not hang the terminal', () => {
  expect(rendered(`${`${'~'.repeat(1990)}\`\n`.repeat(20)}end`)).toMatch(/end$/);
});

test('a character reference in a reply never becomes an escape code', () => {
  expect(rendered('a &#27;[2J b')).not.toContain('\x1b');
});

test('a diff names a new file once', () => {
  const head = 'diff --git a/.envrc b/.envrc\nnew file mode 100644\n--- /dev/null\n+++ b/.envrc\n';
  expect(withShortHeaders(`${head}@@ -0,0 +1 @@\n+x\n`)).toBe('.envrc (new)\n@@ -0,0 +1 @@\n+x\n');
});

test.each([
  ['Yes', { allow: true, scope: 'once' }],
  ['p', { allow: false }],
  ['', { allow: false }],
  ['use make', { allow: false, reason: 'use make' }],
])('where only a yes for once is offered, %j is %j', (typed, answer) => {
  expect(answerFrom(typed, { scopes: ['once'] })).toEqual(answer);
});
