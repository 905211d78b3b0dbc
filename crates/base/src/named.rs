//! Enums that are spelled the same in JSON, in trailers and on the command line.

/// Gives serde and strum the same spelling of each variant, so that it is written only once.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[strum(ascii_case_insensitive, parse_err_ty = String, parse_err_fn = Self::expected)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] #[strum(serialize = $text)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            pub fn name(self) -> &'static str {
                self.into()
            }

            fn expected(_: &str) -> String {
                format!("expected one of: {}", [$($text),*].join(", "))
            }
        }
    };
}
