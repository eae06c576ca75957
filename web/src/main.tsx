import { render } from 'preact';

render(<h1>gputide</h1>, document.body);
