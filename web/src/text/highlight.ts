import bash from 'highlight.js/lib/languages/bash';
import cpp from 'highlight.js/lib/languages/cpp';
import csharp from 'highlight.js/lib/languages/csharp';
import css from 'highlight.js/lib/languages/css';
import go from 'highlight.js/lib/languages/go';
import ini from 'highlight.js/lib/languages/ini';
import java from 'highlight.js/lib/languages/java';
import javascript from 'highlight.js/lib/languages/javascript';
import json from 'highlight.js/lib/languages/json';
import kotlin from 'highlight.js/lib/languages/kotlin';
import php from 'highlight.js/lib/languages/php';
import python from 'highlight.js/lib/languages/python';
import ruby from 'highlight.js/lib/languages/ruby';
import rust from 'highlight.js/lib/languages/rust';
import sql from 'highlight.js/lib/languages/sql';
import swift from 'highlight.js/lib/languages/swift';
import typescript from 'highlight.js/lib/languages/typescript';
import xml from 'highlight.js/lib/languages/xml';
import yaml from 'highlight.js/lib/languages/yaml';
import { createLowlight } from 'lowlight';

export interface Piece {
  text: string;
  /** The grammar's name for it, such as `keyword`. */
  kind?: string;
}

type Lowlight = ReturnType<typeof createLowlight>;
type Node = ReturnType<Lowlight['highlight']>['children'][number];

const WEB = { css, javascript, json, php, typescript, xml };
const OTHERS = { bash, c: cpp, cpp, csharp, go, ini, java, kotlin, python, ruby, rust, sql, swift, yaml };
/** The grammars are regular expressions, which minified or hostile text could keep busy for long. */
const MAX_LINE = 500;
const MAX_TEXT = 20_000;

let lowlight: Lowlight | undefined;

/** The pieces of each line. `language` is a name or a file's extension. */
export function highlight(lines: readonly string[], language: string): Piece[][] {
  lowlight ??= createLowlight({ ...WEB, ...OTHERS });
  const text = lines.join('\n');
  const affordable = text.length <= MAX_TEXT && lines.every(({ length }) => length <= MAX_LINE);
  if (!affordable || !/^[a-z+#]{1,10}$/.test(language) || !lowlight.registered(language))
    return lines.map((line) => [{ text: line }]);
  const result: Piece[][] = [[]];
  const walk = (node: Node, kind?: string): void => {
    if (node.type === 'element') {
      for (const child of node.children) walk(child, /hljs-(\w+)/.exec(String(node.properties.className))?.[1]);
    } else if (node.type === 'text') {
      for (const [index, part] of node.value.split('\n').entries()) {
        if (index > 0) result.push([]);
        if (part) result.at(-1)?.push({ text: part, kind });
      }
    }
  };
  for (const node of lowlight.highlight(language, text).children) walk(node);
  return result;
}
