const UNITS = ['bytes', 'KB', 'MB', 'GB', 'TB'];

/** A size for people to read, such as `1.8 GB`. */
export function formatBytes(bytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const value = bytes / 1024 ** power;
  return `${value >= 100 ? Math.round(value) : Number(value.toFixed(1))} ${UNITS[power]}`;
}
