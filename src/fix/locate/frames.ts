export interface Frame {
  path: string;
  line: number;
}

const MAX_LINE = 1000;
/** A file's extension and the line number after it, as Node, Python, Go, Rust, tsc, Java and Maven write them. */
const PLACE = /(\.[a-z]\w*)(?::|", line |\(|:\[)(\d+)/gi;
const NOT_IN_A_NAME = /[^\p{L}\p{M}\p{N}\p{S}_@./-]|[<=>`|]/u;

/** The places that a stack trace or a compiler names, in those files whose absolute paths are `among`. */
export function framesIn(message: string, among: readonly string[]): Frame[] {
  const lines = message.split('\n').filter((text) => text.length < MAX_LINE);
  return lines.flatMap((text) =>
    [...text.matchAll(PLACE)].flatMap(({ index, 1: extension = '', 2: line }) => {
      // Nothing marks where a path with a space starts, so the whole one is looked for first.
      const head = text.slice(0, index) + extension;
      const tail = `/${(head.split(NOT_IN_A_NAME).at(-1) ?? '').replace(/^[./]+/, '')}`;
      const path = among.find((one) => head.endsWith(one)) ?? among.find((one) => one.endsWith(tail));
      return path === undefined ? [] : [{ path, line: Number(line) }];
    }),
  );
}
