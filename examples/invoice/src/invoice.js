import { formatMoney, percentOf } from './money.js';

/** What the items cost before discount and tax. */
export function subtotal(items) {
  let sum = 0;
  for (const item of items) {
    sum += item.price;
  }
  return sum;
}

/** What the customer pays. Tax is charged on the discounted amount. */
export function total({ items, discountPercent = 0, taxPercent = 0 }) {
  const gross = subtotal(items);
  const net = gross - percentOf(gross, discountPercent);
  return net + percentOf(net, taxPercent);
}

/** The invoice as plain text. */
export function render(invoice) {
  const lines = invoice.items.map((item) => `${item.quantity} x ${item.name} at ${formatMoney(item.price)}`);
  return [...lines, `Total: ${formatMoney(total(invoice))}`].join('\n');
}
