import { render } from 'preact';
import { App } from './app.tsx';
import { takeTokenFromAddress } from './state/api.ts';
import { showControlCharacters } from './text/visible.ts';
import './styles/base.css';
import './styles/controls.css';
import './styles/shell.css';
import './styles/work.css';
import './styles/diff.css';
import './styles/lists.css';

showControlCharacters();
takeTokenFromAddress();
// Opening a new address in this tab changes only the fragment, which loads nothing by itself.
addEventListener('hashchange', () => takeTokenFromAddress() && location.reload());
render(<App />, document.body);
