import { total } from './invoice.js';

/** What is still to be paid. */
export function balance(invoice, payments) {
  return payments.reduce((left, payment) => left - payment.amount, total(invoice));
}

/** The largest of the payments' amounts. */
export function largestPayment(payments) {
  const amounts = payments.map((payment) => payment.amount);
  return amounts.sort().at(-1);
}
