//! The libraries that Reduce speaks: an op in another one's words, and what the others would answer.

use serde::{Deserialize, Serialize};

use super::Form;
use crate::Call;
use stepfold_base::dtype::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Library {
    NumPy,
    PyTorch,
    TensorFlow,
}

impl Library {
    pub const ALL: [Library; 3] = [Library::NumPy, Library::PyTorch, Library::TensorFlow];

    /// An op's name tells its library: `np.sum`, `torch.sum` or `F.gelu`, and `Sum`.
    pub fn of_op(name: &str) -> Library {
        match name.split_once('.') {
            Some(("np", _)) => Library::NumPy,
            Some(("torch" | "F", _)) => Library::PyTorch,
            _ => Library::TensorFlow,
        }
    }

    pub fn name(self) -> &'static str {
        ["NumPy", "PyTorch", "TensorFlow"][self as usize]
    }

    /// What the library makes of typed numbers for which `suited` would do.
    pub fn usual_dtype(self, suited: DType) -> DType {
        match (self, suited) {
            (Library::NumPy | Library::PyTorch, DType::Int32) => DType::Int64,
            (Library::NumPy, DType::Float32) => DType::Float64,
            (Library::NumPy, DType::Complex64) => DType::Complex128,
            _ => suited,
        }
    }
}

/// The same call in another library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TranslateForm {
    pub form: Form,
    pub library: Library,
}

impl Call for TranslateForm {
    const NAME: &str = "form_translation";
    type Reply = Translation;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Translation {
    /// The nearest call, if the op has a counterpart there.
    pub form: Option<Form>,
    /// Why it is not the same call, if it is not.
    pub gap: Option<String>,
}

/// Runs a form in every library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompareLibraries {
    /// One that has read the same files, if there is such.
    #[serde(default)]
    pub session: String,
    pub form: Form,
}

impl Call for CompareLibraries {
    const NAME: &str = "compare_libraries";
    type Reply = LibraryAnswers;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LibraryAnswers {
    pub answers: Vec<LibraryAnswer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LibraryAnswer {
    pub library: Library,
    pub likeness: Likeness,
    pub call: Option<String>,
    /// For each output, its name and type, and the start of its values.
    pub results: Vec<(String, String)>,
    /// Why there are no results.
    pub remark: Option<String>,
}

/// How a library's answer stands to the form's own, from the most alike to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    /// It is the form's own library.
    Own,
    /// The call cannot be said in it.
    Absent,
    Same,
    Rounding,
    #[serde(rename = "other_dtype")]
    OtherDType,
    Differs,
    Refuses,
}
