import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changedPart, unifiedDiff } from '../../src/workspace/text/unified-diff.ts';
import { latin1, numbered, project } from './project.ts';

const bytes = (text) => (text === undefined ? undefined : Buffer.from(text));

function expectGitToApply(changes) {
  const app = project(Object.fromEntries(changes.filter(([, before]) => before !== undefined)));
  const input = changes.map(([name, before, after]) => unifiedDiff(name, bytes(before), bytes(after))).join('');
  execFileSync('git', ['apply', '--whitespace=nowarn'], { cwd: app.root, input, env: { PATH: process.env.PATH } });
  for (const [name, , after] of changes) {
    expect(existsSync(app.path(name)) ? app.text(name) : undefined, name).toBe(after);
  }
}

test('shows three lines of context, as git does', () => {
  expect(unifiedDiff('f', bytes(numbered(9)), bytes(numbered(9).replace('5', 'X')))).toBe(
    'diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -2,7 +2,7 @@\n line 2\n line 3\n line 4\n-line 5\n+line X\n line 6\n line 7\n line 8\n',
  );
});

test('git applies it for awkward names, and for files created, emptied and deleted', () => {
  expectGitToApply([
    ['数据 é.py', 'a\n', 'b\n'],
    ['a"b.txt', undefined, 'b'],
    ['d/with space', 'a\n', undefined],
    ['two words', '\uFEFFa\r\n', '\uFEFFb\r\n'],
    ['new empty', undefined, ''],
    ['was-empty', '', undefined],
    ['emptied', 'a', ''],
  ]);
});

test('git applies it for any two texts', () => {
  const text = fc.string({
    unit: fc.constantFrom('a\n', 'a\n', 'b\n', '\n', 'é\r\n', '-- x\n', 'c'),
    maxLength: 30,
    size: 'max',
  });
  const samples = fc.sample(fc.tuple(text, text, text, text, text), { seed: 1, numRuns: 200 });
  expectGitToApply(samples.map(([a, b, c, d, e], index) => [`f${index}`, a + b + c + d, a + e + c + b]));
});

test('git applies it for a large file whose lines were all reordered', () => {
  const before = numbered(30_000);
  expectGitToApply([['f', before, `${before.trimEnd().split('\n').reverse().join('\n')}\n`]]);
});

test('is empty without a change, and one line for a binary', () => {
  expect(unifiedDiff('f', bytes('a'), bytes('a'))).toBe('');
  expect(unifiedDiff('f', bytes('a\0'), bytes('b\0'))).toBe('Binary files a/f and b/f differ\n');
  expect(unifiedDiff('f', undefined, bytes('b\0'))).toBe('Binary files /dev/null and b/f differ\n');
});

test('shows a change between two bytes that are not UTF-8', () => {
  expect(unifiedDiff('f', latin1('\xE9\n'), latin1('\xE8\n'))).toContain('-\uFFFD\n+\uFFFD\n');
});

test('a diff of only the changed part is that of the whole', () => {
  const text = (maxLength) => fc.string({ unit: fc.constantFrom('a', 'é', '\n', 'a\n', '\r\n'), maxLength });
  const padding = fc.nat(2).map((blocks) => 'line\n'.repeat(900 * blocks));
  const property = fc.property(
    padding,
    text(20),
    text(6),
    text(6),
    text(20),
    padding,
    (top, head, old, next, rest, end) => {
      const [before, after] = [old, next].map((middle) => top + head + middle + rest + end);
      const { start, tail, lines } = changedPart(before, after);
      const [from, to] = [before, after].map((whole) => bytes(whole.slice(start, whole.length - tail)));
      expect(from.length).toBeLessThan(200);
      expect(unifiedDiff('f', from, to, lines)).toBe(unifiedDiff('f', bytes(before), bytes(after)));
    },
  );
  fc.assert(property, { seed: 20_270_102, numRuns: 500 });
});
