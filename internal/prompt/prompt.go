// Package prompt asks a person questions in a terminal.
package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// ErrAbandoned says that the person pressed Ctrl-C or Ctrl-D.
var ErrAbandoned = errors.New("a question was not answered, so nothing was written")

// Terminal is a keyboard with its screen.
type Terminal struct {
	keyboard int
	screen   *os.File
	editor   *term.Terminal
}

// Open returns false unless both ends are a terminal.
func Open(in io.Reader, out io.Writer) (*Terminal, bool) {
	keyboard, screen := asTerminal(in), asTerminal(out)
	if keyboard == nil || screen == nil {
		return nil, false
	}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keyboard, screen}, "")
	if width, height, err := term.GetSize(int(screen.Fd())); err == nil && width > 0 {
		_ = editor.SetSize(width, height) // It fails only in redrawing, and nothing is drawn yet.
	}
	return &Terminal{keyboard: int(keyboard.Fd()), screen: screen, editor: editor}, true
}

func asTerminal(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// Say prints a paragraph.
func (t *Terminal) Say(text string) { fmt.Fprintf(t.screen, "\n%s\n", text) }

// Line asks for one line. An empty answer gives the suggested one.
func (t *Terminal) Line(label, suggested string) (string, error) {
	if suggested != "" {
		label += " [" + suggested + "]"
	}
	t.editor.SetPrompt(label + ": ")
	answer, err := t.read(t.editor.ReadLine)
	return cmp.Or(answer, suggested), err
}

// Secret asks for a line of up to 4,096 characters, and does not show it.
// Lines that are pasted together count as one answer, so none of them answers the next question or reaches the shell.
func (t *Terminal) Secret(label string) (string, error) {
	return t.read(func() (string, error) {
		t.editor.SetBracketedPasteMode(true)
		defer t.editor.SetBracketedPasteMode(false)
		answer, err := t.editor.ReadPassword(label + " (not shown): ")
		for errors.Is(err, term.ErrPasteIndicator) {
			var line string
			line, err = t.editor.ReadPassword("Pasted. Press Enter to go on: ")
			answer += "\n" + line
		}
		return answer, err
	})
}

// read takes over the editing of the line, since macOS's own stops at 1,024 characters, and an Omni key is longer.
func (t *Terminal) read(line func() (string, error)) (string, error) {
	before, err := term.MakeRaw(t.keyboard)
	if err != nil {
		return "", fmt.Errorf("the terminal cannot be read: give the answers as flags (%w)", err)
	}
	answer, err := line()
	err = cmp.Or(term.Restore(t.keyboard, before), err)
	if errors.Is(err, io.EOF) {
		fmt.Fprintln(t.screen)
		return "", ErrAbandoned
	}
	return strings.TrimSpace(answer), err
}
