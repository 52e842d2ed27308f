import { withLineFeeds } from '../../workspace/text/lines.ts';

const RUST =
  /^([ \t]*)#\[(?:cfg\(test\)|(?:\w+::)?test)\](?:.*[;}][ \t]*$|\s*(?:pub )?(?:mod|use) [^{\n]*;|[\s\S]*?(?:^\1\}|(?![\s\S])))|^[ \t]*\/\/[/!] ?```[\s\S]*?```/gm;
const DOCTEST = /^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|"""|''')).*)*/gm;

const patternFor = (name: string): RegExp => (name.endsWith('.rs') ? RUST : DOCTEST);

/** Tests that live in source files: Rust's test modules and doc tests, and Python's doctests. */
export function inlineTests(name: string, text: string): string {
  return (withLineFeeds(text).match(patternFor(name)) ?? []).join('\n');
}

export function withoutInlineTests(name: string, text: string): string {
  return withLineFeeds(text).replace(patternFor(name), '');
}
