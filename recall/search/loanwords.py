"""Words of the trade that Japanese takes from English, and that its writers spell either way."""

_PAIRS = """access アクセス, account アカウント, alert アラート, backend バックエンド, backup バックアップ,
    batch バッチ, benchmark ベンチマーク, branch ブランチ, browser ブラウザ, bucket バケット, bug バグ, build ビルド,
    cache キャッシュ, client クライアント, cluster クラスタ, column カラム, command コマンド, commit コミット,
    compile コンパイル, component コンポーネント, conflict コンフリクト, connection コネクション, container コンテナ,
    cookie クッキー, coverage カバレッジ, crash クラッシュ, dashboard ダッシュボード, database データベース,
    deadlock デッドロック, debug デバッグ, deploy デプロイ, directory ディレクトリ, disk ディスク,
    document ドキュメント, domain ドメイン, download ダウンロード, encode エンコード, endpoint エンドポイント,
    error エラー, event イベント, export エクスポート, file ファイル, filter フィルタ, flag フラグ, folder フォルダ,
    format フォーマット, framework フレームワーク, frontend フロントエンド, hash ハッシュ, header ヘッダ,
    hook フック, host ホスト, image イメージ, import インポート, index インデックス, install インストール,
    instance インスタンス, job ジョブ, key キー, latency レイテンシ, layout レイアウト, leak リーク,
    library ライブラリ, license ライセンス, lock ロック, log ログ, login ログイン, logout ログアウト, memory メモリ,
    merge マージ, message メッセージ, metrics メトリクス, migration マイグレーション, mock モック, model モデル,
    module モジュール, network ネットワーク, option オプション, package パッケージ, parameter パラメータ,
    parser パーサ, password パスワード, patch パッチ, path パス, performance パフォーマンス, pipeline パイプライン,
    plugin プラグイン, pool プール, port ポート, process プロセス, proxy プロキシ, push プッシュ, query クエリ,
    queue キュー, rebase リベース, redirect リダイレクト, refactor リファクタリング, release リリース,
    replica レプリカ, repository リポジトリ, request リクエスト, response レスポンス, restore リストア,
    retry リトライ, review レビュー, rollback ロールバック, schema スキーマ, script スクリプト, secret シークレット,
    security セキュリティ, server サーバ, service サービス, session セッション, setup セットアップ,
    snapshot スナップショット, socket ソケット, staging ステージング, storage ストレージ, table テーブル,
    template テンプレート, test テスト, thread スレッド, timeout タイムアウト, timezone タイムゾーン, token トークン,
    transaction トランザクション, update アップデート, upgrade アップグレード, upload アップロード, user ユーザ,
    validation バリデーション, version バージョン, worker ワーカ, workflow ワークフロー"""
_ENGLISH = {kana.rstrip("ー"): word for word, kana in map(str.split, _PAIRS.split(","))}


def in_english(katakana: str) -> str:
    """Empty if it is not known. A final long vowel is written or not, by house style."""
    return _ENGLISH.get(katakana.rstrip("ー"), "")
