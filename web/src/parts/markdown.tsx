import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { attempt } from '../../../src/base/errors.ts';
import { highlight, type Piece } from '../text/highlight.ts';

/** Longer text is shown as it is: reading it as Markdown could freeze the page. */
const MAX_MARKDOWN = 50_000;

export function painted({ text, kind }: Piece): ComponentChildren {
  return kind ? <span data-kind={kind}>{text}</span> : text;
}

const all = (tokens: Token[] = []): ComponentChildren => tokens.map((token) => element(token as MarkedToken));

function table({ header, rows }: Tokens.Table): VNode {
  const cells = (row: Tokens.TableCell[], Cell: 'th' | 'td'): VNode => (
    <tr>
      {row.map((cell, column) => (
        <Cell key={column}>{all(cell.tokens)}</Cell>
      ))}
    </tr>
  );
  return (
    <table>
      <thead>{cells(header, 'th')}</thead>
      <tbody>{rows.map((row) => cells(row, 'td'))}</tbody>
    </table>
  );
}

function element(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'paragraph':
      return <p>{all(token.tokens)}</p>;
    case 'heading':
      return token.depth < 3 ? <h3>{all(token.tokens)}</h3> : <h4>{all(token.tokens)}</h4>;
    case 'code': {
      const lines = highlight(token.text.split('\n'), token.lang ?? '');
      return <pre>{lines.map((pieces) => [pieces.map(painted), '\n'])}</pre>;
    }
    case 'blockquote':
      return <blockquote>{all(token.tokens)}</blockquote>;
    case 'list':
      return token.ordered ? <ol start={Number(token.start)}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case 'list_item':
      return <li>{all(token.tokens)}</li>;
    case 'table':
      return table(token);
    case 'strong':
      return <strong>{all(token.tokens)}</strong>;
    case 'em':
      return <em>{all(token.tokens)}</em>;
    case 'del':
      return <del>{all(token.tokens)}</del>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'text':
      return token.tokens ? all(token.tokens) : token.text;
    case 'escape':
      return token.text;
    case 'link':
      // An address that the model wrote can carry the project's text, so it is shown whole and never made clickable.
      return token.text === token.href ? token.href : [all(token.tokens), ` (${token.href})`];
    case 'br':
      return <br />;
    case 'hr':
      return <hr />;
    case 'space':
      return null;
    default:
      // HTML and images among them.
      return token.raw;
  }
}

/** Tokens become elements, and no text is ever parsed as HTML. */
export function Markdown({ text }: { text: string }): VNode {
  const content = useMemo(() => (text.length > MAX_MARKDOWN ? undefined : attempt(() => all(Lexer.lex(text)))), [text]);
  return <div class="prose">{content ?? <p class="lines">{text}</p>}</div>;
}
