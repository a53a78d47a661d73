//! Finds code that is nested too deeply, before the parser or a walk over its tree can run out of stack.

use ruff_python_ast::token::TokenKind as Token;
use ruff_python_parser::Mode;
use ruff_python_parser::lexer::lex;
use stepfold_base::limits::MAX_NESTING;

/// A chain such as `a + b + c` or `a.b.c` deepens the tree but not the parser, so this many links count as one level.
const LINKS_PER_LEVEL: usize = 4;

/// What one pair of brackets, or a statement, has taken so far.
#[derive(Default)]
struct Level {
    closer: Option<Token>,
    /// In links, for the item since the last comma.
    item: usize,
    /// In links, for what a comma does not end, such as a lambda's parameters.
    lasting: usize,
}

/// The number of the first logical line that is too deep.
pub fn too_deep(code: &str) -> Option<usize> {
    let mut lexer = lex(code, Mode::Ipython);
    let mut levels = vec![Level::default()];
    let mut links = 0;
    let mut blocks = 0usize;
    let mut line = 0;
    let mut follows_value = false;
    loop {
        let token = lexer.next_token();
        let level = levels.last_mut()?;
        let mut added = 0;
        match token {
            Token::EndOfFile => return None,
            Token::Comment | Token::NonLogicalNewline => continue,
            Token::Indent => blocks += 1,
            Token::Dedent => blocks = blocks.saturating_sub(1),
            Token::Newline => {
                line += 1;
                links = 0;
                levels = vec![Level::default()];
            }
            Token::Comma | Token::Semi => links -= std::mem::take(&mut level.item),
            Token::Lpar | Token::Lsqb | Token::Lbrace => {
                let closer = match token {
                    Token::Lpar => Token::Rpar,
                    Token::Lsqb => Token::Rsqb,
                    _ => Token::Rbrace,
                };
                links += LINKS_PER_LEVEL;
                levels.push(Level { closer: Some(closer), item: 0, lasting: LINKS_PER_LEVEL });
            }
            _ if level.closer == Some(token) => {
                links -= level.item + level.lasting;
                levels.pop();
                added = 1;
            }
            Token::Lambda | Token::Yield => {
                level.lasting += LINKS_PER_LEVEL;
                links += LINKS_PER_LEVEL;
            }
            Token::DoubleStar | Token::Not | Token::Tilde | Token::Await | Token::Async => added = LINKS_PER_LEVEL,
            Token::If | Token::Colon | Token::ColonEqual | Token::FStringStart | Token::TStringStart => {
                added = LINKS_PER_LEVEL / 2;
            }
            Token::Plus | Token::Minus | Token::Star if !follows_value => added = LINKS_PER_LEVEL,
            _ if token.is_operator() => added = 1,
            _ => {}
        }
        levels.last_mut()?.item += added;
        links += added;
        follows_value = matches!(token, Token::Name | Token::Int | Token::Float | Token::Rpar | Token::Rsqb);
        if links / LINKS_PER_LEVEL + blocks > MAX_NESTING {
            return Some(line);
        }
    }
}
