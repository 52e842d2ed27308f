import { expect, it } from 'vitest';
import { decide } from '../../src/gate/policy.ts';

const verdict = (need, rules) =>
  decide([{ key: 'k', why: 'acts', ...need }], { isRemembered: () => false, sawOutsideContent: false, ...rules })
    .verdict;
const byLevel = (rules, need = {}) => [0, 1, 2, 3].map((level) => verdict({ level, ...need }, rules)).join(' ');
const remembered = { isRemembered: () => true };

it.each([
  [{ mode: 'auto-approve' }, 'allow allow ask ask'],
  [{ mode: 'ask' }, 'ask ask ask ask'],
  [{ mode: 'deny' }, 'allow refuse refuse refuse'],
  [{ mode: 'auto-approve', rule: 'ask' }, 'ask ask ask ask'],
  [{ mode: 'auto-approve', rule: 'deny' }, 'refuse refuse refuse refuse'],
  [{ mode: 'ask', rule: 'auto-approve' }, 'allow allow allow ask'],
  [{ mode: 'ask', ...remembered }, 'allow allow allow ask'],
  [{ mode: 'deny', ...remembered }, 'allow refuse refuse refuse'],
  [{ mode: 'ask', ...remembered, sawOutsideContent: true }, 'allow allow ask ask'],
])('decides levels 0 to 3 under %j as: %s', (rules, expected) => {
  expect(byLevel(rules)).toBe(expected);
});

it("does not let a rule for a tool answer for what crosses the sandbox's edge", () => {
  expect(verdict({ level: 2, crossesEdge: true }, { mode: 'auto-approve', rule: 'auto-approve' })).toBe('ask');
  expect(verdict({ level: 2, crossesEdge: true }, { mode: 'deny', rule: 'auto-approve' })).toBe('refuse');
});
