# shellcheck shell=sh
# Gives logins the image's variables, which only a container's first process gets from its settings:
#
#   login.sh NAME...
#
# A login shell reads them in /etc/profile.d. A command that ssh runs reads no profile, and gets them
# from /etc/environment.
set -eu
img_profile=/etc/profile.d/imgctl.sh img_activated=/opt/imgctl/activated.env

img_quote() { printf "'%s'" "$(printf %s "$1" | command -p sed "s/'/'\\\\''/g")"; }

# A parent has listed its own, and those that conda's packages set there.
img_names=$({
    printf '%s\n' "$@"
    [ ! -f "$img_profile" ] || command -p sed -n 's/^# Names: //p' "$img_profile" | command -p tr ' ' '\n'
    [ ! -f "$img_activated" ] || command -p sed -n 's/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/\1/p' "$img_activated"
} | LC_ALL=C command -p sort -u | command -p paste -sd ' ')

command -p mkdir -p "${img_profile%/*}"
{
    echo "# The variables of this image, for shells that did not get them from its container."
    echo "# Names: $img_names"
    echo "imgctl_path=$(img_quote "$PATH")"
    command -p cat <<PROFILE
imgctl_activated=\${IMGCTL_ACTIVATED:-}
[ ! -r $img_activated ] || while IFS= read -r imgctl_pair; do
    case \$imgctl_pair in
    PATH=*) imgctl_path=\${imgctl_pair#*=} ;;
    *) [ -n "\$imgctl_activated" ] || export "\$imgctl_pair" ;;
    esac
done <$img_activated
case :\$PATH: in *:"\$imgctl_path":*) ;; *) export PATH="\$imgctl_path:\$PATH" ;; esac
unset imgctl_path imgctl_pair imgctl_activated
PROFILE
} >"$img_profile"

for img_name in $img_names; do
    img_value=$(command -p printenv "$img_name") || continue
    [ "$img_name" = PATH ] ||
        printf '%s\n' "[ -n \"\${$img_name+set}\" ] || export $img_name=$(img_quote "$img_value")" >>"$img_profile"
    # That file has no way to escape a character.
    case $img_name=$img_value in IMGCTL_ACTIVATED=* | *[\"\#\\]* | *[![:print:]]*) continue ;; esac
    [ ! -f /etc/environment ] || command -p sed -i "/^$img_name=/d" /etc/environment
    printf '%s="%s"\n' "$img_name" "$img_value" >>/etc/environment
done
command -p chmod 644 "$img_profile" /etc/environment
