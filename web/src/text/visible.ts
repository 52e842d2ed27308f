import { options } from 'preact';
import { inert } from '../../../src/base/inert.ts';

function visible(child: unknown): unknown {
  return typeof child === 'string' ? inert(child) : Array.isArray(child) ? child.map(visible) : child;
}

/** Escape codes and the marks that reorder text are shown wherever text is, so that no view can forget to. */
export function showControlCharacters(): void {
  options.vnode = ({ props }) => {
    if (props.children) Object.assign(props, { children: visible(props.children) });
  };
}
