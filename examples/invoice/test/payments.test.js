import assert from 'node:assert/strict';
import { test } from 'node:test';
import { balance, largestPayment } from '../src/payments.js';

test('payments lower the balance', () => {
  const invoice = { items: [{ name: 'Desk', price: 20000, quantity: 1 }] };
  assert.equal(balance(invoice, [{ amount: 5000 }, { amount: 2500 }]), 12500);
});

test('the largest of several payments', () => {
  assert.equal(largestPayment([{ amount: 900 }, { amount: 12000 }, { amount: 4500 }]), 12000);
});
