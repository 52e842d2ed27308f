import fc from 'fast-check';
import { expect, it } from 'vitest';
import { problemsIn, spotsIn, symbolsIn, tsserverProblemsIn } from '../../src/links/lsp/replies.ts';
import { damaged, fuzzing } from '../support/garbage.ts';

const range = { start: { line: 2 } };
const location = { uri: 'file:///project/a.ts', range };

it.each([
  ['diagnostics', problemsIn, { range, message: 'Wrong.', severity: 1 }],
  ["tsserver's diagnostics", tsserverProblemsIn, { start: { line: 3 }, text: 'Wrong.', category: 'error' }],
  ['locations', spotsIn, location],
  ['symbols', symbolsIn, { name: 'A', kind: 5, location, children: [{ name: 'b', kind: 6, selectionRange: range }] }],
])('passes over what is damaged among %s, and keeps the rest', (_, read, item) => {
  const sound = read([item]);
  expect(sound[0].line).toBe(3);
  const keepsTheRest = (others) => {
    const found = read([item, ...[others].flat()]);
    expect(found.slice(0, sound.length)).toEqual(sound);
    for (const { line, ...texts } of found) {
      expect(Number.isInteger(line) && line > 0).toBe(true);
      expect(Object.values(texts).filter((text) => typeof text !== 'string')).toEqual([]);
    }
  };
  fc.assert(fc.property(fc.oneof(damaged([item, item]), fc.jsonValue()), keepsTheRest), fuzzing(200));
});

it('follows symbols to a depth of 32', () => {
  const nested = JSON.parse(`${'[{"name":"a","kind":5,"children":'.repeat(20_000)}[]${'}]'.repeat(20_000)}`);
  expect(symbolsIn(nested)).toHaveLength(32);
});
