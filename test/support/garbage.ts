import fc from 'fast-check';

/** Options for `fc.assert`: the same cases at each run, and more of them with FUZZ_FACTOR. */
export const fuzzing = (runs) => ({ seed: 10, numRuns: runs * Number(process.env.FUZZ_FACTOR ?? 1) });

const ODD = [null, undefined, 0, -1, 1.5, 1e30, true, '', 'x', [], [null], {}, [{}], { toString: 1 }];

function placesIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

/** Copies of a sound message with a few of its values replaced, which get further into a reader than noise does. */
export function damaged(sound) {
  const change = fc.tuple(fc.nat(), fc.oneof(fc.constantFrom(...ODD), fc.jsonValue({ maxDepth: 1 })));
  return fc.array(fc.noBias(change), { minLength: 1, maxLength: 3 }).map((changes) => {
    const copy = structuredClone(sound);
    for (const [at, value] of changes) {
      const places = placesIn(copy);
      const [holder, key] = places[at % places.length];
      holder[key] = structuredClone(value);
    }
    return copy;
  });
}

/** Texts made of `fragments`, of their beginnings and of noise. */
export function soup(fragments, maxLength = 12) {
  const whole = fc.constantFrom(...fragments);
  const begun = fc.tuple(whole, fc.nat()).map(([text, length]) => text.slice(0, length % text.length));
  const noise = fc.string({ unit: 'binary', maxLength: 3 });
  return fc.array(fc.oneof(whole, whole, begun, noise), { maxLength, size: 'max' }).map((parts) => parts.join(''));
}
