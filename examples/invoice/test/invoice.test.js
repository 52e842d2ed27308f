import assert from 'node:assert/strict';
import { test } from 'node:test';
import { render, subtotal, total } from '../src/invoice.js';

test('an empty order costs nothing', () => {
  assert.equal(subtotal([]), 0);
});

test('the subtotal of an order', () => {
  const items = [
    { name: 'Notebook', price: 450, quantity: 2 },
    { name: 'Pen', price: 120, quantity: 5 },
  ];
  assert.equal(subtotal(items), 1500);
});

test('tax is charged after the discount', () => {
  const items = [{ name: 'Desk', price: 20000, quantity: 1 }];
  assert.equal(total({ items, discountPercent: 10, taxPercent: 20 }), 21600);
});

test('an invoice lists its items and its total', () => {
  const items = [{ name: 'Pen', price: 120, quantity: 3 }];
  assert.equal(render({ items }), '3 x Pen at $1.20\nTotal: $3.60');
});
