import { setFlagsFromString } from 'node:v8';

/** V8 complains on standard error of a flag that it does not know, so a newer Node.js is left as it is. */
const NEWEST_TRIED = 26;

function setGrowth(factor: 1 | 2): void {
  if (Number.parseInt(process.versions.node, 10) <= NEWEST_TRIED)
    setFlagsFromString(`--semi-space-growth-factor=${factor}`);
}

/**
 * Runs `work` with V8's stock flags, the only ones under which it accepts compiled code from a cache. Afterwards the
 * young generation of the heap no longer grows: it would soon take 32 MB or more, and save no time that can be measured.
 */
export function thenKeepHeapSmall<T>(work: () => T): T {
  setGrowth(2);
  try {
    return work();
  } finally {
    setGrowth(1);
  }
}
