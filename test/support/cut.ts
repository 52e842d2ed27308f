/** Cuts a text or a buffer at any numbers, which are taken modulo its length. */
export function cut(whole, points) {
  const at = [0, ...points.map((point) => point % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return at.slice(1).map((end, index) => whole.slice(at[index], end));
}
