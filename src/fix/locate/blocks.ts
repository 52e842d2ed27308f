import { indentOf } from '../../workspace/text/lines.ts';

/** Some whole lines of a file. `start` and `end` count from 0, and `end` is the first line after them. */
export interface Block {
  start: number;
  end: number;
  text: string;
}

export interface Definition extends Block {
  name: string;
  /** The comment right above it. */
  comment: string;
  /** Its first lines, up to where the body starts. */
  header: string;
}

const HEADERS = [
  /^\s*(?:(?:export|default|async|const|unsafe|pub(?:\([\w ]+\))?)\s+)*(?:function\*?|def|fn)\s+([\p{IDC}$]+)/u,
  /^func\s+(?:\([^)]*\)\s*)?(\p{IDC}+)/u,
  /^\s*(?:export\s+)?(?:(?:const|let|var)\s+|[\p{IDC}$.]+\.)([\p{IDC}$]+)(?::[^=]+)?\s*=\s*(?:async\s+)?(?:function\b|\(.*=>|[\p{IDC}$]+\s*=>)/u,
  /^\s*(?:[\p{IDC}$<>[\],.?*]+\s+)*#?([\p{IDC}$]+)\s*\([^'"`;]*\)(?:\s*:[^={]+|\s+throws [\w., ]+)?\s*\{\s*$/u,
];
const NOT_A_NAME = /^(?:if|for|while|switch|catch|with|match|function|return|synchronized|try)$/;
const COMMENT = /^\s*(?:\/\/|\/\*|\*|#(?![\w[]))/;
const MAX_HEADER_LENGTH = 300;

/** The statement that starts on a line. Indentation marks it out in every language, with no parser for any. */
export function blockAt(lines: readonly string[], start: number): Block {
  const depth = indentOf(lines[start] ?? '').length;
  let end = start + 1;
  for (let at = end; at < lines.length; at++) {
    const line = lines[at] ?? '';
    if (line.trim() === '') continue;
    const own = indentOf(line).length;
    if (own < depth || (own === depth && !/^\s*(?:[)\]}{]|where\b)/.test(line))) break;
    end = at + 1;
    if (own === depth && !/[{(:[]\s*$|^\s*where\b/.test(line)) break;
  }
  return { start, end, text: lines.slice(start, end).join('\n') };
}

/** The functions and methods of a file. */
export function definitionsIn(lines: readonly string[]): Definition[] {
  return lines.flatMap((line, start) => {
    if (line.length > MAX_HEADER_LENGTH) return [];
    const name = HEADERS.map((header) => header.exec(line)?.[1]).find(Boolean);
    if (name === undefined || NOT_A_NAME.test(name)) return [];
    const block = blockAt(lines, start);
    let top = start;
    while (top > 0 && COMMENT.test(lines[top - 1] ?? '')) top--;
    const own = lines.slice(start, block.end);
    const header = own.slice(0, own.findIndex((text) => /(?:[{:]|=>)\s*$/.test(text)) + 1).join('\n');
    return [{ ...block, name, header, comment: lines.slice(top, start).join('\n') }];
  });
}

export function namesIn(text: string): Set<string> {
  return new Set(text.match(/[\p{IDS}_$][\p{IDC}$]*/gu));
}
