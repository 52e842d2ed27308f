import { digest } from '../base/digest.ts';
import { defuse } from '../protocol/template-tokens.ts';

/**
 * Quotes text as data. Where the text holds a closing tag, the quote takes a tag made from the text's own hash,
 * which the text cannot hold; so the text itself stays as it is, and can be used in an edit.
 */
export function quoteUntrusted(text: string): string {
  const tag = /<\s*\/\s*untrusted/i.test(text) ? `untrusted-${digest(text).slice(0, 12)}` : 'untrusted';
  return `<${tag}>\n${defuse(text)}\n</${tag}>`;
}
