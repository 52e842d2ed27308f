/** A percentage of an amount, rounded to the nearest cent. */
export function percentOf(cents, percent) {
  return Math.round((cents * percent) / 100);
}

/** An amount in cents, as dollars. */
export function formatMoney(cents) {
  return `$${(cents / 100).toFixed(2)}`;
}
