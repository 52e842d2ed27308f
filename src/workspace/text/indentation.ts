import { indentOf } from './lines.ts';

/** How the model indented a line, and how the file does. */
interface Sample {
  given: string;
  actual: string;
}

/**
 * Indents `next` the way that the file indents `found`, which are the lines that matched `oldLines`.
 * `typical` is an indent from elsewhere in the file, for when those lines have none.
 */
export function reindent(next: string, oldLines: string[], found: string[], typical: string | undefined): string {
  const lines = next.split('\n');
  // Without indentation of its own, the first line starts after the file's, and says nothing about the others.
  const skipFirst = indentOf(oldLines[0] ?? '') === '';
  const samples = oldLines.map((line, index): Sample | undefined =>
    (index === 0 && skipFirst) || line.trim() === ''
      ? undefined
      : { given: indentOf(line), actual: indentOf(found[index] ?? '') },
  );
  const known = [...new Map(samples.flatMap((sample) => (sample ? [[sample.given, sample]] : []))).values()];
  const convert = converter(known, lines.map(indentOf), typical);
  const repeated = new Map(oldLines.slice(1, -1).map((line, index) => [line, found[index + 1]]));
  return lines
    .map((line, index) => {
      const isLast = index === lines.length - 1;
      // A line that is only repeated keeps the file's white space, at its end too.
      if (line === oldLines[index] && isLast === (index === oldLines.length - 1)) return found[index];
      if (isLast && line === oldLines.at(-1) && oldLines.length > 1) return found.at(-1);
      if ((index === 0 && skipFirst) || line.trim() === '') return line;
      const given = indentOf(line);
      const sample = samples[index];
      const same = isLast ? undefined : repeated.get(line);
      return same ?? (sample?.given === given ? sample.actual : convert(given)) + line.slice(given.length);
    })
    .join('\n');
}

/** Places any indent by how many levels it lies from the nearest known one. */
function converter(known: Sample[], others: string[], typical: string | undefined): (given: string) => string {
  const actuals = known.map(({ actual }) => actual);
  const givenLevel = levelOf([...known.map(({ given }) => given), ...others]) ?? ' ';
  const [first] = known;
  const isOnlyShifted =
    givenLevel !== '\t' &&
    known.every(
      ({ given, actual }) =>
        !actual.includes('\t') &&
        actual.length - given.length === (first?.actual.length ?? 0) - (first?.given.length ?? 0),
    );
  const sampledLevel = levelOf(known.length > 1 || actuals[0]?.includes('\t') ? actuals : [...actuals, typical ?? '']);
  const actualLevel = isOnlyShifted && sampledLevel !== '\t' ? givenLevel : (sampledLevel ?? givenLevel);
  return (given) => {
    const distance = (sample: Sample): number => Math.abs(sample.given.length - given.length);
    const base = known.reduce((a, b) => (distance(b) < distance(a) ? b : a), first ?? { given: '', actual: '' });
    const difference = given.length - base.given.length;
    const levels = Math.floor(difference / givenLevel.length);
    const alignment = ' '.repeat(difference - levels * givenLevel.length);
    if (levels >= 0) return base.actual + actualLevel.repeat(levels) + alignment;
    return base.actual.slice(0, levels * actualLevel.length) + alignment;
  };
}

/** One level: a tab, or the smallest step between the widths. A step of one space is alignment, as in a comment. */
function levelOf(indents: string[]): string | undefined {
  if (indents.some((indent) => indent.includes('\t'))) return '\t';
  const widths = [...new Set([0, ...indents.map((indent) => indent.length)])].sort((a, b) => a - b);
  const levels = widths.filter((width, index) => width - 1 !== widths[index - 1]);
  const steps = levels.slice(1).map((width, index) => width - (levels[index] ?? 0));
  return steps.length === 0 ? undefined : ' '.repeat(Math.min(...steps));
}
