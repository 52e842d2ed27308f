import { digest } from '../base/digest.ts';

/** The markers with which chat templates begin and end a message. Servers honour them anywhere in a prompt. */
const TEMPLATE_TOKEN = /<(?=[|｜][^\s<>]{1,40}[|｜]>|\/?(?:tool_response|start_of_turn|end_of_turn)>)/g;

export function defuse(text: string): string {
  return text.replace(TEMPLATE_TOKEN, '<\u200b');
}

/**
 * Quotes text as data. Where the text holds a closing tag, the quote takes a tag made from the text's own hash,
 * which the text cannot hold; so the text itself stays as it is, and can be used in an edit.
 */
export function quoteUntrusted(text: string): string {
  const tag = /<\s*\/\s*untrusted/i.test(text) ? `untrusted-${digest(text).slice(0, 12)}` : 'untrusted';
  return `<${tag}>\n${defuse(text)}\n</${tag}>`;
}
