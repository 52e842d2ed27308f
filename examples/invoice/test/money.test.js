import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatMoney, percentOf } from '../src/money.js';

test('a percentage is rounded to the nearest cent', () => {
  assert.equal(percentOf(999, 15), 150);
});

test('money is shown with two decimals', () => {
  assert.equal(formatMoney(1205), '$12.05');
  assert.equal(formatMoney(700), '$7.00');
});
