import { runInNewContext } from 'node:vm';
import { Readability } from '@mozilla/readability';
import { parseHTML } from 'linkedom';
import Turndown from 'turndown';
import { messageOf, Refusal } from '../../base/errors.ts';
import { fenced } from '../../protocol/markdown-export.ts';

const MAX_SECONDS = 10;
const NOT_CONTENT = 'head, title, script, style, noscript, template, svg, iframe';
/** Readability looks for prose. Where it keeps less of a page than this, the page is more likely a list or a table. */
const MIN_SHARE = 0.2;

/** The main content of a page. Nothing in it is run or loaded. */
export function markdownOfPage(html: string, url: URL, seconds: number): string {
  try {
    // A timer cannot end work that never yields, and the time of these parsers grows steeply with a page's depth.
    const timeout = Math.ceil(Math.min(seconds, MAX_SECONDS) * 1000);
    return runInNewContext('convert()', { convert: () => convert(html, url) }, { timeout });
  } catch (error) {
    throw new Refusal(`The page is too intricate to turn into text (${messageOf(error)}). Try another.`);
  }
}

function convert(html: string, url: URL): string {
  // linkedom does not supply the elements that HTML lets a page leave out.
  const { document } = parseHTML(`<html><head></head><body>${html}</body></html>`);
  const title = document.querySelector('title')?.textContent?.trim();
  const base = URL.parse(document.querySelector('base')?.getAttribute('href') ?? '', url.href) ?? url;
  for (const element of document.body.querySelectorAll(NOT_CONTENT)) element.remove();
  for (const image of document.querySelectorAll('img')) image.replaceWith(image.getAttribute('alt') ?? '');
  for (const link of document.querySelectorAll('a[href]')) {
    const target = URL.parse(link.getAttribute('href') ?? '', base.href);
    if (target?.protocol.startsWith('http')) link.setAttribute('href', target.href);
    else link.removeAttribute('href');
  }
  const whole = document.body.innerHTML;
  const length = document.body.textContent.replace(/\s+/g, ' ').length;
  const article = new Readability(document).parse();
  const content = article?.content && (article.length ?? 0) >= length * MIN_SHARE ? article.content : whole;
  return [title && `# ${title}`, converter().turndown(content)].filter(Boolean).join('\n\n');
}

function converter(): Turndown {
  const turndown = new Turndown({ headingStyle: 'atx', bulletListMarker: '-' });
  // A model copies names such as max_size from the text, so it stays as it was written.
  turndown.escape = (text) => text;
  return turndown
    .addRule('code', { filter: 'pre', replacement: (_, node) => `\n\n${fenced(node.textContent ?? '')}\n\n` })
    .addRule('cell', { filter: ['th', 'td'], replacement: (text) => ` ${text.trim()} |` })
    .addRule('row', { filter: 'tr', replacement: (text) => `\n|${text}\n` });
}
